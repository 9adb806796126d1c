package builtin

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"agentd/converger/internal/host"
	"agentd/converger/internal/packages"
	"agentd/converger/internal/system"
	"agentd/converger/resource"
)

// aptKeys is the part of apt_repository that makes its keyring.
type aptKeys struct {
	Keys      []aptKey `prop:"key" doc:"The signing keys. Each is a URL, an absolute path, a file of the cookbook, an armored key, or a fingerprint to ask keyserver for."`
	Keyserver nonEmpty `prop:"keyserver" default:"keyserver.ubuntu.com" doc:"Where fingerprints are looked up: a host, or an hkp, hkps, http or https URL."`
	KeyProxy  nonEmpty `prop:"key_proxy" doc:"The proxy for downloading keys, in place of the environment's."`
	Cookbook  nonEmpty `prop:"cookbook" doc:"The cookbook that has the key files, if not this one."`
}

// aptKey has one field set.
type aptKey struct{ text, url, path, id, cookbookFile string }

func (*aptKey) Kind() string { return "string" }

func (k *aptKey) Set(v any) error {
	var given nonEmpty
	if err := given.Set(v); err != nil {
		return err
	}
	text := string(given)
	id := strings.ToUpper(strings.TrimPrefix(strings.ReplaceAll(text, " ", ""), "0x"))
	switch path := strings.TrimPrefix(text, "file://"); {
	case strings.Contains(text, packages.Armor):
		k.text = text
	case filepath.IsAbs(path):
		k.path = path
	case strings.Contains(text, "://"):
		k.url = text
	case len(id) >= 8 && strings.Trim(id, "0123456789ABCDEF") == "":
		k.id = id
	default:
		k.cookbookFile = text
	}
	return nil
}

func (k *aptKeys) validate() error {
	for _, key := range k.Keys {
		if key.id != "" && len(key.id) != 16 && len(key.id) != 40 {
			return fmt.Errorf("key %s does not single out a key; give its fingerprint of 40 digits", key.id)
		}
	}
	return nil
}

// origin is a digest of where the keys come from. It does not touch ctx.Host.
func (k *aptKeys) origin(ctx *resource.Context) (string, error) {
	text := fmt.Sprintf("%q", k.Keys)
	for _, key := range k.Keys {
		if key.cookbookFile != "" {
			file, err := ctx.Sources.File(string(k.Cookbook), key.cookbookFile)
			if err != nil {
				return "", err
			}
			text += file.Digest
		}
	}
	return host.Text(text).Digest, nil
}

// planKeys also returns the first line of the new receipt.
func (k *aptKeys) planKeys(ctx *resource.Context, path, receipt string) ([]resource.Step, string, error) {
	origin, err := k.origin(ctx)
	if err != nil {
		return nil, "", err
	}
	ring, err := readKeyFile(ctx.Host, path)
	if err != nil {
		return nil, "", err
	}
	line := func() string { return origin + " " + host.Text(ring).Digest + "\n" }
	if !strings.HasPrefix(receipt, line()) || slices.ContainsFunc(k.Keys, func(key aptKey) bool { return key.path != "" }) {
		ring = ""
		for i, key := range k.Keys {
			part, err := k.loadKey(ctx, key)
			if err != nil {
				return nil, "", fmt.Errorf("cannot use key %d of %d: %w", i+1, len(k.Keys), err)
			}
			ring += part
		}
	}
	steps, err := planKeyring(ctx, path, ring, actionCreate)
	return steps, line(), err
}

func (k *aptKeys) loadKey(ctx *resource.Context, key aptKey) (text string, err error) {
	switch {
	case ctx.Host.Assumes() && key.text == "" && key.cookbookFile == "":
		return system.Placeholder("a signing key"), nil
	case key.url != "":
		text, err = packages.FetchKey(ctx, key.url, string(k.KeyProxy))
	case key.id != "":
		text, err = packages.FetchKey(ctx, packages.KeyserverURL(string(k.Keyserver), key.id), string(k.KeyProxy))
	case key.path != "":
		if text, err = readKeyFile(ctx.Host, key.path); err == nil && text == "" {
			err = host.Missing(key.path + " is missing or empty")
		}
	case key.cookbookFile != "":
		var file resource.SourceFile
		if file, err = ctx.Sources.File(string(k.Cookbook), key.cookbookFile); err == nil {
			text, err = readKeySized(file.Open)
		}
	default:
		text = key.text
	}
	if err != nil {
		return "", err
	}
	ring, fingerprints, err := packages.Keyring(text)
	for _, fingerprint := range fingerprints {
		if !strings.HasSuffix(fingerprint, key.id) {
			return "", fmt.Errorf("the keyserver sent the key %s for %s; give the fingerprint of the primary key", fingerprint, key.id)
		}
	}
	return ring, err
}

// planKeyring tells the keyring's changes apart from those of the source's own file.
func planKeyring(ctx *resource.Context, path, ring, action string) ([]resource.Step, error) {
	steps, err := newSourceFile(packages.DpkgDatabase, path, ring).Plan(ctx, action)
	for _, step := range steps {
		for i := range step.Changes {
			step.Changes[i].Property = "keyring " + step.Changes[i].Property
		}
	}
	return steps, err
}

// readKeyFile returns "" for a file that is not there.
func readKeyFile(h *host.Host, path string) (string, error) {
	entry, err := h.Inspect(path)
	if err == nil {
		entry, err = h.Follow(entry)
	}
	if err != nil || entry.Kind == host.Absent {
		return "", err
	} else if entry.Kind != host.File {
		return "", wrongKind(entry, host.File, "move it away, or check the path")
	}
	content, err := h.Read(entry, packages.LargestKey)
	if err != nil {
		return "", err
	}
	return readKeySized(content.Open)
}

func readKeySized(open func() (io.ReadCloser, error)) (string, error) {
	reader, err := open()
	if err != nil {
		return "", err
	}
	defer reader.Close()
	data, err := io.ReadAll(io.LimitReader(reader, packages.LargestKey))
	return string(data), err
}
