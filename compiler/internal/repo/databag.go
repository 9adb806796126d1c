package repo

import (
	"path"
	"slices"

	"agentd/compiler/document"
	"agentd/converger/diag"
	"agentd/converger/value"
)

const dataBagsFolder = "data_bags"

// DataBag returns the ids of a bag's items, in order. An item's id is the name of its file.
func (r *Repo) DataBag(bag string) ([]string, error) {
	folder, err := r.bagFolder(bag)
	if err != nil {
		return nil, err
	}
	return r.names(folder)
}

func (r *Repo) bagFolder(bag string) (string, error) {
	if err := checkName("data bag", bag); err != nil {
		return "", err
	}
	folder := path.Join(dataBagsFolder, bag)
	if l, err := r.list(folder); err != nil || len(l.data) > 0 {
		return folder, err
	}
	bags, err := subfolders(r.files, dataBagsFolder)
	if err != nil || slices.Contains(bags, bag) {
		return folder, err
	}
	hint := diag.SuggestOrList(bag, bags)
	if hint == "" {
		hint = "; create the folder " + folder
	}
	return "", Missing("there is no data bag %q in %s%s", bag, path.Join(r.dir, dataBagsFolder), hint)
}

// DataBagItem returns one item, a map that always has an id. If there is no such bag or item, the
// error wraps fs.ErrNotExist.
func (r *Repo) DataBagItem(bag, id string) (*document.Node, error) {
	folder, err := r.bagFolder(bag)
	if err != nil {
		return nil, err
	}
	return cached(r.items, folder+"/"+id, func() (*document.Node, error) {
		f, err := r.find("data bag item", folder, id)
		if err != nil {
			return nil, err
		}
		item := f.root
		// Chef's API wraps an item.
		if raw := item.Fields["raw_data"]; raw != nil && raw.Fields != nil && item.Fields["id"] == nil && item.Fields["data_bag"] != nil {
			item = raw
		}
		for _, key := range value.Keys(item.Fields) {
			if field := item.Fields[key]; field.Fields["encrypted_data"] != nil && field.Fields["iv"] != nil {
				return nil, diag.Errorf(field.At, "this item is encrypted by Chef, which is not supported; "+
					"store the value with `agent secret set %s/%s` and read it with secret(\"%[1]s/%[2]s\")", bag, id)
			}
		}
		if item.Fields["id"] == nil {
			item.Fields["id"] = document.FromValue(id, item.At)
		}
		return item, nil
	})
}
