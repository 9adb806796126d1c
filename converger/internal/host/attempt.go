package host

// Attempt is a change to a path that is about to be made. Its After has no owner, group or mode.
type Attempt struct {
	Effect
	// InPlace means that a kill can leave the file with only a part of its new content.
	InPlace bool `json:"in_place,omitempty"`
}

func (h *Host) announce(effect Effect, how intent) {
	if h.BeforeChange == nil {
		return
	}
	switch {
	case how.adjusts:
		effect.After = Image{Kind: effect.Before.Kind, Target: effect.Before.Target}
	case how.digest != "":
		effect.After = Image{Kind: File, Digest: how.digest}
	default:
		effect.After = Image{Kind: how.makes, Target: how.target}
	}
	h.BeforeChange(Attempt{effect, how.inPlace})
}

// DiscardTemporary deletes the unfinished file that a killed run may have left beside a path.
func (h *Host) DiscardTemporary(path string) {
	if p, err := h.openPlace(path); err == nil {
		p.sibling(temporaryName(p.name)).discard()
		p.close()
	}
}
