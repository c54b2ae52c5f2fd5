package service

import (
	"context"

	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/library"
)

// ReloadLibrary makes every watcher of the home do so too.
var ReloadLibrary = verb("reloadLibrary", "POST /library/reload", admin, "Read every skill anew", (*Local).reloadLibrary, offline)

func (l *Local) library() (*library.Library, error) {
	if l.home.Served {
		return l.LibraryOf(l.User), nil
	}
	return app.OpenLibrary(l.home.Options, l.home.Workspace)
}

// inLibrary is the method of a verb that needs the caller's library.
func inLibrary[In, Out any](do func(context.Context, *library.Library, In) (Out, error)) func(*Local, context.Context, In) (Out, error) {
	return func(l *Local, ctx context.Context, in In) (out Out, err error) {
		all, err := l.library()
		if err != nil {
			return out, err
		}
		return do(ctx, all, in)
	}
}

// load reads the library once for each Local, so that the caller of a server sees its own change at once.
func (l *Local) load(ctx context.Context) (*library.Catalog, error) {
	if l.catalog != nil {
		return l.catalog, nil
	}
	all, err := l.library()
	if err != nil {
		return nil, err
	}
	catalog, err := all.Load(ctx)
	if err == nil {
		l.keep(catalog)
	} else if l.home.LastGood != nil {
		l.catalog, l.stale = l.home.LastGood(), err
	}
	if l.catalog == nil {
		return nil, err
	}
	return l.catalog, nil
}

func (l *Local) keep(catalog *library.Catalog) {
	if l.catalog = catalog; l.home.Options.Warn != nil {
		for _, warning := range catalog.Warnings() {
			l.home.Options.Warn(warning)
		}
	}
}

// mayChange reports whether the caller could change what is theirs in the catalog that has been loaded.
func (l *Local) mayChange() bool { return l.Caller.Role.Covers(operator) && l.stale == nil }

// inCatalog is the method of a verb that only reads it.
func inCatalog[In, Out any](look func(*library.Catalog, In) (Out, error)) func(*Local, context.Context, In) (Out, error) {
	return func(l *Local, ctx context.Context, in In) (out Out, err error) {
		catalog, err := l.load(ctx)
		if err != nil {
			return out, err
		}
		return look(catalog, in)
	}
}

func (l *Local) reloadLibrary(ctx context.Context, _ None) (library.Notice, error) {
	all, err := l.library()
	if err != nil {
		return library.Notice{}, err
	}
	catalog, notice, err := all.Reload(ctx)
	if err == nil {
		l.keep(catalog)
	}
	return notice, err
}

// WatchLibrary implements Streams.
func (l *Local) WatchLibrary(ctx context.Context, each func(library.Notice) error) error {
	all, err := l.library()
	if err != nil {
		return err
	}
	return all.Watch(ctx, func(catalog *library.Catalog, n library.Notice) error {
		if n.Error == nil {
			l.keep(catalog)
		}
		return each(n)
	})
}

// Created is a file that has been made.
type Created struct {
	Path string `json:"path"`
}
