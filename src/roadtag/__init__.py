from roadtag.maps import *
