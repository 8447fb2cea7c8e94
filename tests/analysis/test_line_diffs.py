import random

from antidrift.analysis.line_diffs import compare_lines, list_hunks


def test_hunks_turn_the_old_lines_into_the_new_lines():
    generator = random.Random(2)
    for _ in range(500):
        old_lines = [b"%d\n" % generator.randrange(40) for _ in range(generator.randrange(60))]
        new_lines = list(old_lines)
        for _ in range(generator.randrange(5)):
            start = generator.randrange(len(new_lines) + 1)
            new_lines[start : start + generator.randrange(4)] = [b"%d\n" % generator.randrange(50)] * (start % 3)
        lines = list(old_lines)
        for old_index, new_index, markers in list_hunks(compare_lines(b"".join(old_lines), b"".join(new_lines)), 3):
            assert new_index - old_index == len(lines) - len(old_lines)
            for marker in markers:
                if marker == "-":
                    del lines[new_index]
                    continue
                if marker == "+":
                    lines.insert(new_index, new_lines[new_index])
                new_index += 1
        assert lines == new_lines


def test_distant_changes_in_a_large_file_count_as_themselves():
    before = b"".join(b'"package%d": {\n  "dev": true\n}\n' % number for number in range(10_000))
    after = before.replace(b'"package3"', b'"first"').replace(b'"package9990"', b'"last"')
    assert [hunk.markers for hunk in list_hunks(compare_lines(before, after), 1)] == [" -+ ", " -+ "]
