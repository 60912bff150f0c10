"""The compiled economy with its own creation switched off: its agents come as DEAP trees."""

from evoblocks.core.settings import lists_settings
from evoblocks.economy.ledger import ROOT
from evoblocks.post.economy.auction import trade
from evoblocks.post.economy.market import new_market
from evoblocks.post.economy.users_births import admit
from evoblocks.post.language import PostLanguage
from evoblocks.post.settings import PostSettings
from evoblocks.post.strings import StringWorld, require_string_world
from evoblocks.rules.grammar import Tree


@lists_settings(PostSettings)
class PostExchange:
    """A compiled economy of Post agents that creates none itself, so that your DEAP loop can.

    Register `AuctionSelection(PostExchange(world))` as a toolbox's `select`. It lets each tree
    into the economy with `admit`, has instances played with `trade`, and chooses parents by their
    wealth, which is kept in `ledger`.

    Args:
        world: A `StringWorld`. Agents come as DEAP trees of the exchange's `language.pset`.
        settings: Any of those below.

    Raises:
        InputError: For a world that is no `StringWorld`, or a setting that is unknown or out
            of range.
    """

    def __init__(self, world: StringWorld, **settings: object) -> None:
        self.settings = PostSettings.make(**settings)
        self.language, self._physics = PostLanguage(require_string_world(world)), world.physics()
        self.market = new_market(world, self.settings, self.settings.seed)
        self.market.terms["breeding"] = False
        self.ledger = self.market.ledger

    def admit(self, tree: Tree, parent: int = ROOT) -> int | None:
        """Open an account for `tree` and return its slot, or None if there is no room."""
        return admit(self.market, self.language.rules(tree), parent)

    def trade(self, instances: int) -> None:
        """Have the living agents bid for so many instances, and remove those that go bankrupt."""
        trade(self.market, self._physics, instances)
