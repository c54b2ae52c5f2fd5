// Package smoke runs the built program on a real repository, with a model that
// has real weights. Its tests are skipped unless "./task smoke" starts them.
//
// The model ships with no template for tools, so testdata has one for each server. It
// forces no call. It begins the reply to a result, since the model would else call again.
package smoke
