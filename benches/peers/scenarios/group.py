"""A group is a set of programs that run the same scenarios. Each group has one table in the report."""

from collections.abc import Callable
from dataclasses import dataclass

from sandbox import Sandbox
from wire_formats import Json

# A scenario runs the named program once, and returns its figures by name.
Scenario = Callable[[Sandbox, str], Json]

# Every group also runs this program, which does only the unavoidable work. It counts neither as Vantage nor as a peer.
FLOOR = "floor"


@dataclass
class Group:
    name: str
    title: str
    vantage: list[str]  # If Vantage runs in several ways, the worst figure counts.
    peers: list[str]
    scenarios: dict[str, Scenario]

    @property
    def programs(self) -> list[str]:
        return [*self.vantage, *self.peers, FLOOR]
