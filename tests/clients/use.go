package main

import (
	"context"
	"math"
	"os"

	api "github.com/GIT_USER_ID/GIT_REPO_ID"
)

func must[T any](reply T, _ any, err error) T {
	if err != nil {
		panic(err)
	}
	return reply
}

func check(holds bool, what string) {
	if !holds {
		panic("Wrong: " + what)
	}
}

func number(x float64) *api.Position { return &api.Position{Float64: &x} }
func time(x string) *api.Position    { return &api.Position{String: &x} }
func order(n int32) api.Order        { return api.Order{Int32: &n} }

func main() {
	configuration := api.NewConfiguration()
	configuration.Servers = api.ServerConfigurations{{URL: os.Args[1]}}
	client, ctx, y := api.NewAPIClient(configuration).PolynomialsAPI, context.Background(), api.PtrFloat64
	points := api.NewPointColumns([]*float64{y(1), y(6), y(17), y(34), y(57), nil})
	points.X = []*api.Position{number(0), number(1), number(2), number(3), number(4), number(5)}
	days := api.NewPointColumns([]*float64{y(1. / 3), y(4. / 3)})
	days.X = []*api.Position{time("2024-01-01T00:00:00.123456Z"), time("2024-01-02T00:00:00.123456Z")}

	gives := func(model api.Model, x *api.Position, y float64) {
		request := api.NewEvaluateRequest([]api.Position{*x})
		request.SetModel(model)
		check(math.Abs(must(client.Evaluate(ctx).EvaluateRequest(*request).Execute()).Y[0]-y) < 1e-9, "a value")
	}

	request := api.NewFitRequest(api.Order{String: api.PtrString("auto")})
	request.SetPoints(*points)
	parabola := must(client.Fit(ctx).FitRequest(*request).Execute())
	check(parabola.Order == 2 && parabola.Residuals[5] == nil, "the parabola")
	gives(parabola.Model, number(10), 321)

	// Its checksum refuses a summary that has lost a digit.
	toSummarise := api.NewSummaryRequest()
	toSummarise.SetOrder(1)
	toSummarise.SetPoints(*days)
	summary := must(client.Summarise(ctx).SummaryRequest(*toSummarise).Execute()).Summary
	line := must(client.Fit(ctx).FitRequest(api.FitRequest{Order: order(1), Summaries: []api.StoredSummary{summary}}).Execute())
	check(line.Uncertainty.Get() == nil, "the line's uncertainty")
	gives(line.Model, time("2024-01-04T00:00:00.123456Z"), 10./3)

	request.Order = order(9)
	_, _, err := client.Fit(ctx).FitRequest(*request).Execute()
	check(err.(*api.GenericOpenAPIError).Model().(api.Problem).Code == "too_few_points", "the refusal")
}
