"""One line for each figure, beside its target."""


def figure(name, value, unit="", *, at_least=None, at_most=None):
    target = ""
    if at_least is not None or at_most is not None:
        met = (at_least is None or value >= at_least) and (at_most is None or value <= at_most)
        bounds = [
            f"{sign} {n:g}" for sign, n in ((">=", at_least), ("<=", at_most)) if n is not None
        ]
        target = f"  target {' and '.join(bounds)}: {'met' if met else 'MISSED'}"
    shown = f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    print(f"{name:<64} {shown:>10} {unit:<8}{target}".rstrip(), flush=True)


def percentile(values, share):
    ordered = sorted(values)
    return ordered[min(int(len(ordered) * share), len(ordered) - 1)]
