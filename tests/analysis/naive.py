"""The suspect score, restated with lists and loops."""


def suspect_scores(lists, y):
    voters = [
        row + [other for other, listed in enumerate(lists) if point in listed]
        for point, row in enumerate(lists)
    ]

    def scores(belief):
        return [
            sum(belief[w] for w in group if y[w] != y[point]) / (1 + sum(belief[w] for w in group))
            for point, group in enumerate(voters)
        ]

    return scores([1 - score for score in scores([1] * len(y))])
