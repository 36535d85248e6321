# The project folder is $PATENT_ATLAS_PROJECT, else the parent of $DAGSTER_HOME, else the working directory.
load_from:
  - python_module:
      module_name: patent_atlas.pipelines.definitions
      location_name: patent_atlas
