from antidrift.util.run_cache import RunCache


def test_a_result_is_retained_until_a_run_does_not_use_it():
    cache = RunCache()
    computed = []

    def compute_length(text):
        computed.append(text)
        return len(text)

    for texts in (["a", "bb", "a"], ["a"], ["a", "bb"]):
        cache.start_run()
        assert [cache.call(compute_length, text) for text in texts] == list(map(len, texts))

    assert computed == ["a", "bb", "bb"]


def test_functions_with_equal_arguments_have_separate_results():
    cache = RunCache()

    assert (cache.call(min, 1, 2), cache.call(max, 1, 2)) == (1, 2)
