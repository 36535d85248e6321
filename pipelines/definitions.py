"""What workspace.yaml loads."""

from patent_atlas.pipelines.factory import make_definitions
from patent_atlas.pipelines.home import project_folder

defs = make_definitions(project_folder())
