package script

import "bytes"

// mentions says what the scripts that are compiled so far might declare later, from a custom action.
type mentions struct{ health, healthAndSubscribes bool }

func (m *mentions) note(file *File) {
	if bytes.Contains(file.Text, []byte("health")) {
		m.health = true
		m.healthAndSubscribes = m.healthAndSubscribes || bytes.Contains(file.Text, []byte("subscribes"))
	}
}

// MentionsHealth is resource.Collection's.
func (rt *Runtime) MentionsHealth() (atAll, withSubscribes bool) {
	return rt.mentions.health, rt.mentions.healthAndSubscribes
}
