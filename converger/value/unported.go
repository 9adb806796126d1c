package value

// UnportedError is what a script or template gives when it reaches code that an import could not translate.
// It fails the run even under ignore_failure, which was written for the failures of the original code.
type UnportedError struct{ Reason, Text string }

func (e *UnportedError) Error() string {
	return "this code is not ported yet: " + e.Reason + "; rewrite it by hand from the original: " + e.Text
}
