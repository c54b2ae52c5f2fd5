// Package smoke runs the built program on a real repository, with a model that
// has real weights. Its tests are skipped unless "./task smoke" starts them.
package smoke
