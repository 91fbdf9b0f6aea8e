"""What a pass has seen of each table. Threads fill in one tally; a cluster's workers fill in many, which merge."""

from dataclasses import dataclass, field
from typing import Self

from pca_cli.pipeline.gaps import Gaps
from pca_cli.pipeline.merging import M, merged
from pca_cli.tables.table import Block
from pca_cli.tables.totals import Ledger


@dataclass(frozen=True)
class Account:
    """What some rows add up to."""

    rows: int
    digest: int
    ledger: Ledger | None

    def merge(self, other: Self) -> Self:
        digest = (self.digest + other.digest) % 2**64
        return type(self)(self.rows + other.rows, digest, merged(self.ledger, other.ledger))


@dataclass
class Tally:
    """By table number: `accounts` of all the rows, and the `gaps` of those that sampling leaves."""

    accounts: dict[int, Account] = field(default_factory=dict)
    gaps: dict[int, Gaps] = field(default_factory=dict)

    def add_account(self, block: Block, account: Account) -> None:
        _add(self.accounts, block.source, account)

    def add_gaps(self, block: Block) -> None:
        _add(self.gaps, block.source, Gaps.of(block))

    def merge(self, other: Self) -> Self:
        both = type(self)(dict(self.accounts), dict(self.gaps))
        for number, account in other.accounts.items():
            _add(both.accounts, number, account)
        for number, gaps in other.gaps.items():
            _add(both.gaps, number, gaps)
        return both

    @property
    def rows(self) -> int:
        return sum(account.rows for account in self.accounts.values())


def _add(totals: dict[int, M], number: int, more: M) -> None:
    totals[number] = totals[number].merge(more) if number in totals else more
