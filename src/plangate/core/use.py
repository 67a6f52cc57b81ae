"""What the account said about who still uses something that a plan destroys. It is masked."""

from msgspec import Struct

from plangate.secrets.masking import Masked


class Use(Struct, kw_only=True):
    """The answers about one object. Each text but those of `could_not_ask` follows its address in a sentence."""

    address: Masked
    evidence: list[Masked] = []  # use that the plan does not account for, such as "holds 14,200 objects"
    notes: list[Masked] = []  # use that is long past, or that may end with this plan
    will_fail: list[Masked] = []  # why AWS will refuse to delete it
    could_not_ask: list[Masked] = []  # why, for each question that has no whole answer
