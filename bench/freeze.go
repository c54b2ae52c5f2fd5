package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"syscall"
	"time"

	"github.com/google/uuid"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/layout"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/manifest"
)

func (b *bench) freeze(ctx context.Context) error {
	for _, n := range []int{20, 961} {
		dir, err := b.folder()
		if err != nil {
			return err
		}
		found, err := b.try(ctx, trial{Kind: "freeze", Dir: dir, Size: n, Shapes: b.shapes, Rounds: b.rounds})
		if err != nil {
			return err
		}
		all := samples{}
		for _, name := range []string{"copy", "stored", "whole"} {
			for round := range b.rounds {
				all[name] = append(all[name], found[fmt.Sprint(name, round)])
			}
		}
		fmt.Printf(" %d skills: %.0f files, %.1f MB\n", n, found["files"], found["bytes"]/1e6)
		show("cp -r and sync -f, ms", all["copy"])
		show("frozen in the log, ms", all["stored"])
		show("and with the snapshot's folder, ms", all["whole"])
		atLeast("times as fast, in the log", all["copy"].over(all["stored"]), 2)
		atLeast("times as fast, with the folder", all["copy"].over(all["whole"]), 2)
		atMost("bytes of bundles in a file that the first has not", sample{found["copied"]}, 0)
		show("kB that the log grows by, with the manifest", sample{found["logged"] / 1e3})
	}
	return nil
}

// freezeTrial does what the orchestrator does for a grant that it has resolved, and then what the worker does.
func freezeTrial(ctx context.Context, t trial) (_ figures, err error) {
	shapes, err := readShapes(t.Shapes)
	if err == nil {
		err = writeSkills(t.Dir, shapes, t.Size)
	}
	if err != nil {
		return nil, err
	}
	home, skills := layout.Home(homeIn(t.Dir)), filepath.Join(homeIn(t.Dir), "skills")
	catalog, err := library.Open(library.Options{Home: string(home)}).Load(ctx)
	if err != nil {
		return nil, err
	}
	granted, err := catalog.Resolve(agentName)
	if err != nil {
		return nil, err
	}
	log, err := eventlog.Open(string(home), eventlog.Options{})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, log.Close()) }()

	run, found := uuid.NewString(), figures{}
	control, profile := log.Session(run, run), manifest.Profile{AgentID: agentName, Tools: tool.WorkerSchemas()}
	freeze := func(round int) error {
		id, hold, began := event.DelegationID(round+2), log.Hold(), time.Now()
		defer hold.Release()
		frozen, err := manifest.Freeze(ctx, hold, id, profile, granted.Skills)
		if err == nil {
			err = control.Append(ctx, event.DelegationFrozen{DelegationID: id, Snapshot: frozen, Skills: t.Size})
		}
		if err != nil {
			return err
		}
		found[fmt.Sprint("stored", round)] = ms(time.Since(began))
		snapshot, err := manifest.Read(frozen, log.Fetch(ctx))
		if err == nil {
			err = snapshot.In(home.Snapshot(run, id), home.Cache("bundles")).Unpack()
		}
		found[fmt.Sprint("whole", round)] = ms(time.Since(began))
		return errors.Join(err, syncDisk(t.Dir)) // so that the copy does not pay for it
	}
	if err := freeze(-1); err != nil {
		return nil, err
	}
	seen := map[uint64]bool{}
	files, bytes, err := unseen(skills, seen, "*")
	_, _, unread := unseen(string(home), seen, "*")
	_, logged, unlisted := unseen(filepath.Join(string(home), "log"), map[uint64]bool{}, "*.blk")
	if err := errors.Join(err, unread, unlisted); err != nil {
		return nil, err
	}
	for round := range t.Rounds {
		target, began := filepath.Join(t.Dir, fmt.Sprint("copy", round)), time.Now()
		if err := errors.Join(command("cp", "-r", skills, target), syncDisk(target)); err != nil {
			return nil, err
		}
		found[fmt.Sprint("copy", round)] = ms(time.Since(began))
		if err := freeze(round); err != nil {
			return nil, err
		}
	}
	_, copied, err := unseen(string(home), seen, "*.[ms][dh]")
	_, grown, unlisted := unseen(filepath.Join(string(home), "log"), map[uint64]bool{}, "*.blk")
	found["files"], found["bytes"], found["copied"], found["logged"] = files, bytes, copied, (grown-logged)/float64(t.Rounds)
	return found, errors.Join(err, unlisted)
}

// unseen counts the matching files under dir whose inodes are new, and their bytes.
func unseen(dir string, seen map[uint64]bool, pattern string) (files, bytes float64, err error) {
	err = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		inode := info.Sys().(*syscall.Stat_t).Ino
		if matches, _ := filepath.Match(pattern, entry.Name()); matches && !seen[inode] {
			files, bytes, seen[inode] = files+1, bytes+float64(info.Size()), true
		}
		return nil
	})
	return files, bytes, err
}
