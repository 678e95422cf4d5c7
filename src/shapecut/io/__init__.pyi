from .image import Image as Image
from .output import check_output as check_output
from .output import write_bytes as write_bytes
from .pictures import read as read
