"""The Recipe panel: every field of a recipe, with what it is for."""

from functools import partial

from lobula.controllers.evolution.controller.evolution import EvolutionController
from lobula.controllers.evolution.method.recipe import Recipe
from lobula.controllers.evolution.store.catalogue import DEFAULT_RECIPE, RECIPE_NAMES, recipe_path
from lobula.widgets.dock import Latest, Panel
from lobula.widgets.evolution.draft_bar import DraftBar
from lobula.widgets.evolution.form import Form, mistake_in
from lobula.widgets.views.controls import STRETCH, NoticeLabel, column, scrolling


class RecipePanel(Panel):
    """A mistake is shown beside its field, and at the foot too, since that may be out of view."""

    def __init__(self, controller: EvolutionController) -> None:
        super().__init__()
        self._editor = editor = controller.recipe
        self._latest, self._mistake = Latest(), ""
        self.bar, self.notice, self.form = DraftBar(editor, self), NoticeLabel(), Form(Recipe)
        for name in RECIPE_NAMES:
            self.bar.menu.addAction(f"The recipe {name}", partial(editor.open, recipe_path(name)))
        self.form.edited.connect(editor.edit)
        self.setLayout(
            layout := column(self.bar, scrolling(column(self.form, STRETCH)), self.notice)
        )
        layout.setStretch(1, 1)
        if not (editor.state.draft or editor.busy):
            editor.open(recipe_path(DEFAULT_RECIPE))

    def refresh(self) -> None:
        state = self._editor.state
        self.form.setVisible(state.draft is not None)
        if self._latest.changed(draft := state.draft) and draft:
            self._mistake = mistake_in(Recipe, draft.fields)
            self.form.display(draft.fields)
            self.form.point_out(self._mistake)
        self.bar.display(can_be_saved=draft is not None and not self._mistake)
        if state.notice:
            self.notice.display(state.notice)
        else:
            self.notice.display_error(self._mistake)
