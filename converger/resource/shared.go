package resource

import (
	"os"

	"agentd/converger/internal/host"
	"agentd/converger/internal/web"
)

// This file lets the compiler and the agent reach files and servers by the same rules as resources.

// HTTPOptions configure an HTTPClient.
type HTTPOptions = web.Options

// HTTPClient returns a client that follows the agent's rules for redirects, credentials, proxies
// and certificate authorities.
func HTTPClient(options HTTPOptions) web.Client { return web.NewClient(options) }

// OpenOnHost opens a file or folder for reading, and refuses a link that another user controls.
// flag is os.O_RDONLY, unix.O_DIRECTORY to list a folder, or unix.O_PATH only to call Stat.
func OpenOnHost(path string, flag int) (*os.File, error) { return host.Open(path, flag) }
