"""What span corruption promises, in a form that several test files can check."""


def restore(inputs, targets, sentinels):
    """The text you get by replacing each sentinel of the inputs with what follows it in the targets."""
    assert targets[0] in sentinels, "the targets must open with a sentinel"
    spans = {}
    for token in targets:
        if token in sentinels:
            assert token not in spans, f"sentinel {token} is used twice"
            span = spans[token] = []
        else:
            span.append(token)
    assert [token for token in inputs if token in sentinels] == list(spans)
    return [original for token in inputs for original in spans.get(token, [token])]
