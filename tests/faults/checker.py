"""What must hold once the stream is drained, however it was disturbed."""

from stream_app.jobs.queries import verify
from tests.faults.script import NAMELESS


def state_of(site):
    """Less predicted homes, which run at their own pace, and ids that are made from Kafka's offsets."""
    left_out = ("home", f"posts:{NAMELESS}")
    return {key: value for key, value in site.state().items() if not key.startswith(left_out)}


def problems(site, expected, bad):
    """One line for each broken promise, and the amounts that were checked."""
    state, heard, members = state_of(site), site.heard(), site.members()
    checked, wrong = verify(site.settings.store(), None, lambda done, total: None)
    letters = {_origin(record): record.value for record in site.records("dead-letters")}
    found = {
        "keys differ from the undisturbed run's": _differing(state, expected),
        "lists are not exact": [(each.measure, each.user) for each in wrong],
        "lists differ from their last alert": _differing(heard, members),
        "dead letters are missing or wrong": _differing(letters, bad),
    }
    for key in found["keys differ from the undisturbed run's"]:
        with (site.folder / f"{site.namespace}.differences").open("a") as file:
            print(key, f"  is {state.get(key)}", f"  should be {expected.get(key)}", sep="\n", file=file)
    amounts = {"keys": len(state), "lists": checked, "last alerts": len(heard), "dead letters": len(letters)}
    return [f"{len(cases)} {what}, such as {cases[:3]}" for what, cases in found.items() if cases], amounts


def _origin(letter):
    headers = dict(letter.headers)
    return headers["topic"].decode(), int(headers["partition"]), int(headers["offset"])


def _differing(a, b):
    return sorted(key for key in a.keys() | b.keys() if a.get(key) != b.get(key))
