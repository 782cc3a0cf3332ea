package cli

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/sandbox/local"
	"github.com/jetable/jetable/internal/wall"
)

func init() {
	imageCommands = append(imageCommands, newImageRemoveCommand)
	registerCollector(collectImages)
}

func newImageRemoveCommand(a *app) *cobra.Command {
	var project bool
	command := &cobra.Command{
		Use:     "rm NAME [VERSION] | ID | --project",
		Aliases: []string{"remove"},
		Short:   "Remove an image or one of its versions, with what was derived from it",
		Args:    cobra.MaximumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if project == (len(args) > 0) {
				return errors.New("say what to remove: a name from `jetable image ls`, or --project")
			}
			match, err := a.chooseImages(cmd, args)
			if err != nil {
				return err
			}
			images, err := a.images().Select(match)
			if err != nil {
				return err
			}
			freed, err := a.removeImages(images, gcOptions{maxAge: time.Duration(math.MaxInt64)})
			if err == nil {
				a.say("removed " + receipt.Count(len(images), "image") + ", which freed " + receipt.Bytes(freed))
			}
			return err
		},
	}
	command.Flags().BoolVar(&project, "project", false, "remove what this project's dev container, toolchain and setup made, so that they run again")
	return command
}

// chooseImages takes their name from the images that rm was given, and returns what tells them.
func (a *app) chooseImages(cmd *cobra.Command, args []string) (func(image.Image) bool, error) {
	if len(args) == 0 {
		dir, err := currentFolder()
		if err == nil {
			err = local.ForgetFetched(a.images(), dir)
		}
		return func(i image.Image) bool { return i.Project == dir }, err
	}
	version, err := versionArg(args)
	if err != nil {
		return nil, err
	}
	ids, err := a.images().Forget(cmd.Context(), a.imageArg(args), version)
	if errors.Is(err, image.ErrNotFound) && version == 0 {
		if derived, _ := a.images().Select(func(i image.Image) bool { return i.ID == args[0] }); len(derived) > 0 {
			ids, err = args, nil
		}
	}
	return func(i image.Image) bool { return slices.Contains(ids, i.ID) }, err
}

// collectImages leaves every version of every name, which only `image rm` removes.
func collectImages(a *app, o gcOptions) (int64, error) {
	unused, err := a.images().Unused(o.maxAge)
	if err != nil {
		return 0, err
	}
	if len(unused) > 0 {
		a.say(o.would("removed ", "would remove ") + receipt.Count(len(unused), "derived image"))
	}
	return a.removeImages(unused, o)
}

// removeImages also removes the templates that have no image, or are older than the options allow.
func (a *app) removeImages(images []image.Image, o gcOptions) (freed int64, err error) {
	var dirs []string
	for _, i := range images {
		dirs = append(dirs, i.Dir)
	}
	if _, freed = image.Space(dirs...); !o.dryRun {
		err = a.images().Remove(images)
	}
	return freed + wall.CollectTemplates(a.dirs, o.dryRun, func(id string, used time.Time) bool {
		found, err := a.images().ByID(id)
		return errors.Is(err, image.ErrNotFound) || slices.Contains(dirs, found.Dir) || time.Since(used) >= o.maxAge
	}), err
}
