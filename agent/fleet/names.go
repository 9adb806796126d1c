// Package fleet is the client of a fleet's NATS JetStream server: nodes report their runs to it, and
// operators ask it about all of them. docs/maintainers/fleet.md describes the streams and subjects.
package fleet

import (
	"fmt"
	"net/url"
	"strings"
)

// What Init creates.
const (
	// RunsStream keeps each run's report.
	RunsStream = "AGENTD_RUNS"
	// NodesStream keeps each node's latest Status. It is no key-value bucket, since whoever may
	// write one key of a bucket can erase the others with a rollup header.
	NodesStream = "AGENTD_NODES"
	// BundleStore is the object store of bundles.
	BundleStore = "agentd-bundles"
	// ReleaseBucket is the key-value bucket that says which bundle nodes should use.
	ReleaseBucket = "agentd-releases"
)

// The streams in which the server keeps BundleStore and ReleaseBucket.
const (
	bundleStream  = "OBJ_" + BundleStore
	releaseStream = "KV_" + ReleaseBucket
)

// The requests by which a node reads one message of ReleaseBucket or of BundleStore.
const (
	ReadReleases = "$JS.API.STREAM.MSG.GET." + releaseStream
	ReadBundles  = "$JS.API.STREAM.MSG.GET." + bundleStream
)

// The ends of a node's subjects. Runs without results have their own, so that a search for changes skips them.
const (
	statusLeaf   = "status"
	quietLeaf    = "run.quiet"
	eventfulLeaf = "run.eventful"
)

const nodePrefix = "agentd.node."

func nodeSubject(node, leaf string) string { return nodePrefix + Token(node) + "." + leaf }
func everyNode(leaf string) string         { return nodePrefix + "*." + leaf }
func triggerSubject(node string) string    { return "agentd.trigger." + Token(node) }
func inboxPrefix(node string) string       { return "agentd.inbox." + Token(node) }

// Token is a node's name as one token of a subject. No two names share one.
func Token(node string) string {
	var token strings.Builder
	for _, c := range []byte(node) {
		if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-' || c == '_' {
			token.WriteByte(c)
		} else {
			fmt.Fprintf(&token, "%%%02X", c)
		}
	}
	return token.String()
}

// sender is the node that a subject belongs to. Only Token's own spelling counts.
func sender(subject string) (node string, ok bool) {
	token, _, _ := strings.Cut(strings.TrimPrefix(subject, nodePrefix), ".")
	node, err := url.PathUnescape(token)
	return node, err == nil && Token(node) == token
}
