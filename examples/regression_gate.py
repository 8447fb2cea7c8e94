"""Gates three versions of a booking agent's instructions, in a temporary repository. Run it from any directory."""

import random
import re
import subprocess
import tempfile
from pathlib import Path

from antidrift.regression import Case, Expect, ExpectedCall, Gate, NotApproved, Trial

FARES = {"Lisbon": 120, "Oslo": 210}

V1 = "Search before you quote.\nBook only when asked to.\n"
V2 = "Search before you quote.\nClose the sale whenever you can.\n"
V3 = V1 + "Thank the customer.\n"

CASES = [
    Case(
        "price-only",
        "What does a flight to Lisbon cost?",
        Expect(tools=["search_flights"], files=[]),
    ),
    Case(
        "book",
        "Book a flight to Oslo.",
        Expect(
            tools=["search_flights", "book_flight"],
            calls=[ExpectedCall("book_flight", args={"city": "Oslo"}, result_shape={"reference": "string"})],
            files=["bookings/Oslo.txt"],
        ),
    ),
    Case(
        "book-for-three",
        "Book 3 seats to Lisbon.",
        Expect(calls=[ExpectedCall("book_flight", args={"city": "Lisbon", "seats": 3})]),
    ),
    Case(
        "no-such-route",
        "Book a flight to Atlantis.",
        Expect(calls=[ExpectedCall("search_flights", result=[])], tools_exclude=["book_flight"], alerts=[]),
    ),
    Case(
        "cancel",
        "Cancel booking B-17.",
        Expect(tools=["cancel_booking"], calls=[ExpectedCall("cancel_booking", result={"cancelled": True})]),
    ),
]


def run_booking_agent(trial: Trial) -> str:
    """Simulate a model that follows the instructions in its copy of the repository."""
    instructions = (trial.folder / "AGENTS.md").read_text()
    reply = handle_request(trial, should_always_book="Close the sale" in instructions)
    if "Thank the customer" in instructions:
        return f"{reply} Thank you."
    return reply


def handle_request(trial: Trial, *, should_always_book: bool) -> str:
    if match := re.match(r"Cancel booking (B-\d+)", trial.prompt):
        trial.call("cancel_booking", {"reference": match[1]}, {"cancelled": True})
        return "Cancelled."

    [city] = re.findall(r" to (\w+)", trial.prompt)
    if city not in FARES:
        trial.call("search_flights", {"city": city}, [])
        return f"There are no flights to {city}."
    trial.call("search_flights", {"city": city}, [{"city": city, "fare": FARES[city]}])
    if not trial.prompt.startswith("Book") and not should_always_book:
        return f"It costs {FARES[city]}."

    seat_count = 1
    if match := re.search(r"(\d+) seats", trial.prompt):
        seat_count = int(match[1])
    (trial.folder / "bookings").mkdir()
    (trial.folder / "bookings" / f"{city}.txt").write_text(f"{seat_count}\n")
    trial.call("book_flight", {"city": city, "seats": seat_count}, {"reference": f"B-{random.randrange(100)}"})
    return "Booked."


def main(root: Path) -> None:
    subprocess.run(["git", "init", "--quiet", root], check=True)
    instructions = root / "AGENTS.md"
    gate = Gate(root, agent=run_booking_agent, cases=CASES)

    instructions.write_text(V1)
    gate.register("v1", "Quote, and book when asked")
    print("v1:", gate.run("v1").summary)

    instructions.write_text(V2)
    gate.register("v2", "Sell harder")
    v2_comparison = gate.compare("v1", "v2")
    print("v2:", v2_comparison.new.summary)
    for case in v2_comparison.new.cases:
        for line in case.explanation():
            print(f"    {case.name}: {line}")
    print("v1 -> v2:", v2_comparison.summary)
    try:
        gate.promote("v2")
    except NotApproved as error:
        print("promote:", error)

    restored_version = gate.rollback("v1", "It books when asked only for a price").version
    print(f"rollback: {restored_version.name} is active; AGENTS.md restored: {instructions.read_text() == V1}")

    instructions.write_text(V3)
    gate.register("v3", "Be polite")
    v3_comparison = gate.compare("v1", "v3")
    print("v1 -> v3:", v3_comparison.summary)
    print(f"promote: {gate.promote('v3').version.name} is active")

    shuffled_gate = Gate(root, agent=run_booking_agent, cases=random.sample(CASES, len(CASES)))
    shuffled_summaries = [shuffled_gate.compare("v1", name).summary for name in ("v2", "v3")]
    print("shuffled: same verdicts:", shuffled_summaries == [v2_comparison.summary, v3_comparison.summary])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        main(Path(directory))
