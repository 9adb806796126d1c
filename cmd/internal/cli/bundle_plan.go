package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"agentd/agent"
	"agentd/agent/bundle"
	"agentd/cmd/internal/report"
)

// showPlan shows what archive would change on the nodes that run the stable bundle, and warns of each node that
// would not compile. It only informs, so nothing but a signal keeps the release from being made.
func (r *releaser) showPlan(current *bundle.Release, archive bundle.Archive) error {
	var stable bundle.Archive
	if current != nil {
		var err error
		if stable, err = bundle.Download(r.cmd.Context(), r.origin, current.Stable); err != nil {
			r.warn("there is no plan, since the stable bundle cannot be fetched: " + err.Error())
		}
	}
	result, err := watchPlan(r.cmd.Context(), agent.PlanOptions{}, func(ctx context.Context, options agent.PlanOptions) (*agent.PlanResult, error) {
		return agent.PlanBundles(ctx, r.settings.Settings, stable, archive, options, r.warn)
	})
	switch {
	case errors.Is(err, errPlanStopped):
		return fmt.Errorf("%w, so nothing was released", err)
	case err != nil:
		r.warn("there is no plan: " + err.Error())
	}
	if result == nil {
		return nil
	}
	for _, failed := range result.Errors {
		reason, _, _ := strings.Cut(failed.Error, "\n")
		r.warn(fmt.Sprintf("the node %s would not compile: %s", failed.Node, reason))
	}
	if stable == nil {
		return nil
	}
	out := r.out
	if r.asJSON {
		out = report.NewOutput(os.Stderr)
	}
	out.Plan(result)
	_ = out.Flush() // the bundler reports a failure of stdout when it ends
	return nil
}
