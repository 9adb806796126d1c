// Package plan compares what nodes' resources ask for at two versions of a repo.
package plan
