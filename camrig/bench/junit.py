"""An outcome as JUnit XML."""

import re
from collections import Counter
from xml.etree import ElementTree

from camrig.bench.outcome import Outcome


def junit(outcome: Outcome) -> str:
    """Inconclusive is an error, not a skip, which would show as green."""
    verdicts = [check.verdict for check in outcome.checks]
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root,
        "testsuite",
        name=outcome.name,
        tests=str(len(verdicts)),
        failures=str(verdicts.count("fail")),
        errors=str(verdicts.count("inconclusive")),
        time=str(outcome.seconds),
    )
    tags = {"pass": "system-out", "fail": "failure", "inconclusive": "error"}
    seen: Counter[str] = Counter()
    for check in outcome.checks:
        seen[check.name] += 1  # a CI server takes cases of one name for retries of one test
        name = check.name + (f" ({seen[check.name]})" if seen[check.name] > 1 else "")
        case = ElementTree.SubElement(suite, "testcase", classname=outcome.name, name=name)
        message = (
            {} if check.verdict == "pass" else {"message": check.detail, "type": check.verdict}
        )
        body = ElementTree.SubElement(case, tags[check.verdict], message)
        body.text = "\n".join([check.detail, *check.evidence])
    ElementTree.indent(root)
    text = ElementTree.tostring(root, encoding="unicode")
    # XML cannot hold most control characters at all, and logs are full of them.
    text = re.sub("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", "\ufffd", text)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'
