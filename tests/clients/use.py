import math
import sys

from polyfitd_client import Client, models
from polyfitd_client.api.polynomials import evaluate, fit, summarise

client = Client(sys.argv[1])
points = models.PointColumns(x=[0, 1, 2, 3, 4, 5], y=[1, 6, 17, 34, 57, None])
days = models.PointColumns(x=["2024-01-01T00:00:00.123456Z", "2024-01-02T00:00:00.123456Z"], y=[1 / 3, 4 / 3])


def value(model, x):
    return evaluate.sync(client=client, body=models.EvaluateRequest(model=model, x=[x])).y[0]


parabola = fit.sync(client=client, body=models.FitRequest(order="auto", points=points))
assert parabola.order == 2
assert parabola.residuals[5] is None
assert math.isclose(value(parabola.model, 10), 321)

# Its checksum refuses a summary that has lost a digit.
summary = summarise.sync(client=client, body=models.SummaryRequest(order=1, points=days)).summary
line = fit.sync(client=client, body=models.FitRequest(order=1, summaries=[summary]))
assert line.uncertainty is None
assert math.isclose(value(line.model, "2024-01-04T00:00:00.123456Z"), 10 / 3)

fixed = models.FitRequestFixedType0.from_dict({"2": 3})
held = fit.sync(client=client, body=models.FitRequest(order=2, points=points, fixed=fixed, through=[[0, 1]]))
assert math.isclose(held.coefficients[1], 2)

assert fit.sync(client=client, body=models.FitRequest(order=9, points=points)).code == "too_few_points"
