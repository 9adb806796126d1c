// Package cookbooks holds the cookbooks that come with the agent: demo, and the std_ ones.
package cookbooks

import "embed"

// FS has a folder for each cookbook. It leaves out their tests, which only this project runs.
//
//go:embed demo std_*/metadata.yaml std_*/attributes std_*/libraries std_*/recipes std_*/resources std_*/tasks std_*/templates
var FS embed.FS
