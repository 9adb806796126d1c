// Package bench holds only benchmarks, which time whole processes. docs/maintainers/benchmarks.md has the
// commands and the figures.
package bench
