// Package conduct holds the one type that the released signature of agent.DirectTasks names by this
// import path. The code that runs tasks is in package taskrun.
package conduct

import "agentd/agent/internal/taskrun"

// Perform carries out an order, and returns what the task shared.
type Perform func(taskrun.Order) (map[string]string, error)
