package event

// OfDelegation is an event of the control session that is about one delegation.
type OfDelegation interface {
	Data
	Delegation() string
}

// Delegation implements OfDelegation.
func (d DelegationReserved) Delegation() string { return d.DelegationID }

// Delegation implements OfDelegation.
func (d DelegationFrozen) Delegation() string { return d.DelegationID }

// Delegation implements OfDelegation.
func (d DelegationWaiting) Delegation() string { return d.DelegationID }

// Delegation implements OfDelegation.
func (d DelegationActive) Delegation() string { return d.DelegationID }

// Delegation implements OfDelegation.
func (d DelegationResumed) Delegation() string { return d.DelegationID }

// Delegation implements OfDelegation.
func (d DelegationMessage) Delegation() string { return d.DelegationID }

// Delegation implements OfDelegation.
func (d ApprovalDecided) Delegation() string { return d.DelegationID }

// Delegation implements OfDelegation.
func (d CancelRequested) Delegation() string { return d.DelegationID }

// Delegation implements OfDelegation.
func (d DelegationCompleted) Delegation() string { return d.DelegationID }

// Delegation implements OfDelegation.
func (d DelegationFailed) Delegation() string { return d.DelegationID }

// Delegation implements OfDelegation.
func (d DelegationCancelled) Delegation() string { return d.DelegationID }

// Delegation implements OfDelegation.
func (d DelegationSkipped) Delegation() string { return d.DelegationID }
