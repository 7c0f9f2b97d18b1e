"""Ledger entries in plain words."""

from studyspec.audit.governance.ledger import Entry


def in_words(entry: Entry) -> str:
    name, months = entry.get("consultation"), entry.get("months")
    match entry.kind:
        case "sealed":
            return f"{months} sealed until the final test"
        case "read":
            return f"{months} read for {entry['purpose']}"
        case "declared":
            candidates = [run for pair in entry["declaration"]["comparisons"] for run in pair["candidates"]]
            return f"{name}: {', '.join(dict.fromkeys(candidates))} on {entry['declaration']['split']}"
        case "look":
            return f"{name}: {months} opened{'' if entry['counted'] else ', outside the budget'}"
        case "scoring":
            return f"{name}: {len(entry['steps'])} steps may read {months}"
        case "concluded":
            return f"{name}: {entry['outcome']}"
        case "amended":
            return f"{name or entry['scope']}: {entry['reason']}"
        case "renamed":
            return f"the same study as {entry['same_as']}"
        case "frozen":
            model = entry["declaration"]["comparisons"][0]["candidates"][0]
            return f"{model} is to be tested on {entry['declaration']['months']}"
        case "test_read":
            return f"{months} opened to the frozen protocol{', a second time' * entry['second']}"
        case "test_values":
            return "the test months' values are fixed by their hash"
        case _:
            return "the final test is complete"
