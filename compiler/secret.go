package compiler

import (
	"errors"
	"path/filepath"

	"agentd/compiler/internal/script"
	"agentd/compiler/secrets"
	"agentd/compiler/trust"
	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/value"
)

func (c *Compilation) secret(call *script.Call) (any, error) {
	args, err := stringArguments(call, 1, `"db/password"`)
	if err != nil {
		return nil, err
	}
	return c.readSecret(args[0])
}

func (c *Compilation) secretInTemplate(args []any, kwargs map[string]any, _ func() map[string]any) (any, error) {
	if len(args) == 1 && len(kwargs) == 0 {
		if name, ok := value.String(args[0]); ok {
			return c.readSecret(name)
		}
	}
	return nil, errors.New(`secret takes one name, as in secret("db/password")`)
}

// readSecret decrypts a secret once a run, so that every resource gets the same value.
func (c *Compilation) readSecret(name string) (any, error) {
	call := callText("secret", name)
	v, err := c.journal.data(call, diag.Pos{File: secrets.File(name)}, func() (any, error) {
		if earlier := c.journal.inputs[string(event.CauseData)+" "+call]; earlier != nil {
			return earlier.Value, nil
		}
		if c.options.Secret != nil {
			plain, err := c.options.Secret(name)
			return secrets.Text(plain), err
		}
		// Anyone can encrypt to the host's key. A missing file gets its own message.
		if err := c.options.Trust.Check(filepath.Join(c.options.Repo, secrets.File(name))); errors.As(err, new(*trust.Error)) {
			return nil, err
		}
		plain, err := secrets.Open(c.options.Repo, c.options.Identity).Get(name)
		return secrets.Text(plain), err
	})
	c.secrets.Add(v)
	return v, err
}

// watchSecrets lets the redactor learn what scripts and templates make of secrets.
func (c *Compilation) watchSecrets() {
	c.scripts.WatchSecrets(c.secrets, "to_json", "to_yaml", "from_json", "from_yaml", "shell_quote")
	c.templates.WatchSecrets(c.secrets)
}
