from tests.chaos import FAULTS, Chaos


def test_nothing_is_lost_doubled_or_misdirected(deck):
    chaos = Chaos(deck, delegations=60, daemon_kills=6, seed=1)
    assert chaos.run() == {fault: [] for fault in FAULTS}, deck.describe()
    assert not chaos.abandoned and chaos.done["delegations"] >= 60 and chaos.done["daemons killed"] == 6
