"""`nslab site`: the course as a static website, made by Sphinx and MyST-NB."""

from nslab.course.publish.site.sphinx import website

__all__ = ["website"]
