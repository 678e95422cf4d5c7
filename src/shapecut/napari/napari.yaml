name: shapecut
display_name: shapecut
categories: [Annotation, Segmentation]
contributions:
  commands:
    - id: shapecut.panel
      title: Outline
      python_name: shapecut.napari.panel:Panel
    - id: shapecut.read
      title: Read a medical volume or a HEIC photo
      python_name: shapecut.napari.files:get_reader
    - id: shapecut.town
      title: Generate an aerial view
      python_name: shapecut.napari.samples:town
    - id: shapecut.flatbed
      title: Generate a flatbed scan
      python_name: shapecut.napari.samples:flatbed
    - id: shapecut.fish
      title: Generate fish among rocks
      python_name: shapecut.napari.samples:fish
    - id: shapecut.organ
      title: Generate a volume
      python_name: shapecut.napari.samples:organ
  widgets:
    - command: shapecut.panel
      display_name: Outline
  # Only formats that napari cannot open itself, so that it never has to ask which reader to use.
  readers:
    - command: shapecut.read
      filename_patterns: ["*.nii", "*.nii.gz", "*.nrrd", "*.nhdr", "*.heic", "*.heif"]
      accepts_directories: false
  sample_data:
    - key: town
      display_name: Town from above
      command: shapecut.town
    - key: flatbed
      display_name: Prints on a scanner
      command: shapecut.flatbed
    - key: fish
      display_name: Fish among rocks
      command: shapecut.fish
    - key: organ
      display_name: Organ (3D)
      command: shapecut.organ
