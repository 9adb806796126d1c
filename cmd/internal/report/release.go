package report

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"agentd/agent/bundle"
)

// Release writes which bundles a channel's nodes get.
func (o *Output) Release(r *bundle.Release) {
	sized := func(b bundle.Bundle) string { return fmt.Sprintf("%s, %s", b, humanize.IBytes(uint64(b.Size))) }
	publisher := func(b bundle.Bundle) {
		if by := r.Publishers[b.Digest]; by != nil {
			o.field("", faint, "published by "+by.String())
		}
	}
	o.field("release", bold, fmt.Sprintf("%d of %s, %s", r.Serial, r.Channel, r.Time.Local().Format(time.DateTime)))
	if r.By != nil {
		o.field("by", plain, r.By.String())
	}
	o.field("stable", green, sized(r.Stable))
	publisher(r.Stable)
	if r.Canary != nil {
		o.field("canary", yellow, fmt.Sprintf("%s, on %d%% of the nodes", sized(r.Canary.Bundle), r.Canary.Percent))
		publisher(r.Canary.Bundle)
	}
	for _, b := range r.Previous {
		o.field("previous", plain, sized(b))
		publisher(b)
	}
	o.field("signed by", plain, string(r.Key))
}
