// Package layout names the derived folders of a home. Everything that it names
// can be deleted while no run is going, and comes back from the log.
package layout

import "path/filepath"

// Home is the folder $REMIT_HOME.
type Home string

// Index is the audit's database.
func (h Home) Index() string { return filepath.Join(string(h), "index") }

// Cache holds one unpacked copy of each bundle, and the demo's files.
func (h Home) Cache(name string) string { return filepath.Join(string(h), "cache", name) }

// Scratch holds what a run needs only while a process works on it.
func (h Home) Scratch(run string) string { return filepath.Join(string(h), "tmp", "runs", run) }

// Run is the folder with a run's run.json.
func (h Home) Run(run string) string { return filepath.Join(string(h), "runs", run) }

// Delegation is the folder with a delegation's loaded_skills.md and result.md.
func (h Home) Delegation(run, id string) string { return filepath.Join(h.Run(run), id) }

// Snapshot is the folder with a delegation's frozen files.
func (h Home) Snapshot(run, id string) string { return filepath.Join(h.Run(run), id, "snapshot") }

// Output is a delegation's /output.
func (h Home) Output(run, id string) string { return filepath.Join(h.Run(run), id, "output") }
