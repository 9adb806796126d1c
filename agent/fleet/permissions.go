package fleet

import (
	"fmt"
	"strconv"
	"strings"
)

// access is all that a node needs: what its account imports, and what its user may do there.
//
// A user's permissions would not do. The server sends its answer to whatever reply subject the client
// names, with its own rights, so only an account keeps a node from writing where the fleet's data is.
// The permissions are there to turn a wrong login into an error that says so.
type access struct {
	services           []string
	stream             string
	publish, subscribe []string
}

func accessOf(node string) access {
	requests := []string{nodeSubject(node, ">"), ReadReleases, ReadBundles}
	return access{
		// Importing $JS.API.INFO stops the server from also answering each read with "JetStream not enabled".
		services: append(requests, "$JS.API.INFO"), stream: triggerSubject(node),
		publish: requests, subscribe: []string{inboxPrefix(node) + ".>", triggerSubject(node)},
	}
}

// NodePermissions is all that a node needs, as the body of an account in a server's configuration.
func NodePermissions(node string) string {
	may := accessOf(node)
	var imports strings.Builder
	for _, subject := range may.services {
		fmt.Fprintf(&imports, "  {service: {account: AGENTD, subject: %q}}\n", subject)
	}
	return fmt.Sprintf(`imports: [
%s  {stream: {account: AGENTD, subject: %q}}
]
default_permissions: {
  publish: [%s]
  subscribe: [%s]
}`, &imports, may.stream, quoted(may.publish), quoted(may.subscribe))
}

func quoted(subjects []string) string {
	words := make([]string, len(subjects))
	for i, subject := range subjects {
		words[i] = strconv.Quote(subject)
	}
	return strings.Join(words, ", ")
}
