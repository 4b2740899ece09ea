package expr

// MatchesValues reports whether the expression asks if a band has some exact value, as in scl == 4 or scl in (4, 5).
// The band's samples then stand for classes.
func (e *Expression) MatchesValues() bool {
	seen := map[*term]bool{} // Terms may be shared many times over.
	var matches func(n *term) bool
	matches = func(n *term) bool {
		if seen[n] {
			return false
		}
		seen[n] = true
		if (n.op == Equal || n.op == NotEqual) && (n.args[0].op == Constant || n.args[1].op == Constant) {
			return true
		}
		for _, arg := range n.args {
			if matches(arg) {
				return true
			}
		}
		return false
	}
	return matches(e.root)
}
