package gatepool

// LowerCeiling sets the length of queue at which a task's own submissions are
// refused. It must be called before p is used.
func LowerCeiling(p *Pool, tasks int) { p.ceiling = tasks }
