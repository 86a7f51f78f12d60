"""Models side by side. Each module imports only from those below it.

table                     the public function, which names and loads the models
result                    `ModelTable`
arrangement               the models as an exhibit
cells, fit, footnotes     its estimates, its figures of fit, and its sentences
equations                 a model's estimates, keyed so that several models line up
style                     the user's choices
"""
