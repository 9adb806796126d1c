package event

import "agentd/converger/internal/exactjson"

// Marshal is json.Marshal for what the agent will read again. It keeps the bytes of a name or path
// that are not UTF-8, each as a lone surrogate such as \udce9.
func Marshal(v any) ([]byte, error) { return exactjson.Marshal(v) }

// Unmarshal reads what Marshal or json.Marshal wrote.
func Unmarshal(text []byte, v any) error { return exactjson.Unmarshal(text, v) }
