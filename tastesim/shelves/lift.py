"""The last arithmetic of an experiment: the lift, its range, and the verdict in words.

What a user's earlier spending predicts is taken off their outcome (CUPED; Deng et al., 2013). The
range is an asymptotic confidence sequence (Waudby-Smith et al., 2021), which holds at every look.
"""

import math
from typing import NamedTuple

from tastesim.shelves.experiments import Experiment
from tastesim.text import counted, quoted

_ALPHA = 0.05
_TUNING = 0.008  # The paper's rho squared. It makes the range tightest at about 1,000 users.
_LEAST_BUYERS = 5  # expected in the smaller arm; with fewer, a mean is far from normal
_SMALLEST_LIFT = 0.05  # that is worth waiting for
_CONTROLS = {"trending": "the trending list", "popular": "the popular list", "own": "your own list"}


class Sums(NamedTuple):
    """Of the users in one arm alone. `y` is a user's capped outcome, and `x` the same before."""

    n: float = 0
    buyers: float = 0
    y: float = 0
    x: float = 0
    yy: float = 0
    xy: float = 0
    xx: float = 0

    def covariances(self) -> tuple[float, float, float]:
        """Of y with y, of x with y, and of x with x."""
        y, x = self.y / self.n, self.x / self.n
        return self.yy / self.n - y * y, self.xy / self.n - x * y, self.xx / self.n - x * x


class Lift(NamedTuple):
    """A figure is None where the data give none. `sign` is 1 or -1 once a difference is shown."""

    lift: float | None = None
    low: float | None = None
    high: float | None = None
    sign: int = 0
    more_users: float | None = None


def _standard_errors(n: float) -> float:
    """How many a range must span, to hold at every look."""
    tuned = n * _TUNING
    return math.sqrt(2 * (tuned + 1) / tuned * math.log(math.sqrt(tuned + 1) / _ALPHA))


def lift_of(treatment: Sums, control: Sums) -> Lift:
    arms = treatment, control
    both = Sums(*map(sum, zip(*arms, strict=True)))
    expected = both.buyers * min(treatment.n, control.n) / max(both.n, 1)
    if expected < _LEAST_BUYERS:
        plain = (
            treatment.y / treatment.n * control.n / control.y - 1
            if treatment.n and control.y > 0
            else None
        )
        return Lift(plain, more_users=both.n * (_LEAST_BUYERS / expected - 1) if expected else None)
    _, xy, xx = both.covariances()
    slope = xy / xx if xx > 1e-9 * both.xx / both.n else 0.0

    def variance(sums: Sums) -> float:
        yy, xy, xx = sums.covariances()
        return max(yy - 2 * slope * xy + slope**2 * xx, 0)

    t, c = (arm.y / arm.n - slope * (arm.x / arm.n - both.x / both.n) for arm in arms)
    # An arm that has met no big spender yet would look surer than it is, hence the maximum.
    span = _standard_errors(both.n) ** 2
    t_error, c_error = (span * max(variance(arm), variance(both)) / arm.n for arm in arms)
    radius = math.sqrt(t_error + c_error) + 1e-9 * abs(c)
    sign = (t - c > radius) - (c - t > radius)
    if c <= 0:
        return Lift(sign=sign)
    more_users = both.n * (1.5 * (radius / max(abs(t - c), _SMALLEST_LIFT * c)) ** 2 - 1)
    # Fieller's interval holds each ratio r for which t - r * c is within its range of 0.
    shared = span * slope**2 * xx / both.n  # Both means rest on the same mean of x.
    square, linear, constant = c * c - c_error - shared, t * c - shared, t * t - t_error - shared
    root = math.sqrt(max(linear**2 - square * constant, 0))
    low = constant / (linear + root) - 1 if constant > 0 and linear + root > 0 else -1.0
    high = (linear + root) / square - 1 if square > 0 else None
    if radius < 1e-6 * c:  # Everyone was worth the same, and only rounding is left.
        return Lift(0.0, 0.0, 0.0)
    return Lift(t / c - 1, low, high, sign, more_users if more_users > 0 else None)


def verdict(shelf: str, result: Lift, experiment: Experiment | None) -> str:
    other = _CONTROLS[experiment.control] if experiment else "the control"
    lift, low, high, sign, more_users = result
    within = "" if low is None else f"at least {low:+.0%}"
    within = within if high is None else f"between {low:+.0%} and {high:+.0%}"
    if sign:
        word, advice = ("better", "Keep them") if sign > 0 else ("worse", f"Go back to {other}")
        found = f"On {quoted(shelf)}, recommendations do {word} than {other}"
        if lift is not None:
            found += f": the lift in what a user is worth is {lift:+.0%}, and likely {within}"
        return f"{found}. {advice}."
    found = f"On {quoted(shelf)}, it is too early to tell recommendations from {other}: "
    found += f"the lift is likely {within}." if within else "too few users in each arm have bought."
    if more_users:
        rounded = math.ceil(float(f"{more_users:.2g}"))
        goal = (
            f"show a lift of {max(abs(lift or 0), _SMALLEST_LIFT):.0%}"
            if within
            else "get a first range"
        )
        found += f" It takes roughly {counted(rounded, 'more user')} to {goal}."
    return found


def doubts(treated: int, controls: int, in_both: int, experiment: Experiment | None) -> list[str]:
    """What shows that users were not split, or not recorded, as they should be."""
    found, n = [], treated + controls
    if experiment and n:
        share = experiment.share
        if abs(controls - n * share) > _standard_errors(n) * math.sqrt(n * share * (1 - share)):
            found.append(
                f"The arms' sizes do not fit the share: {controls / n:.0%} of users are in the "
                f"control, not {share:.0%}. Do not trust the lift until both are recorded alike."
            )
    if in_both:
        found.append(f"The lift leaves out {counted(in_both, 'user')} found in both arms.")
    return found
