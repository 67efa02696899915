from roadtag.maps import *
from roadtag.envs.parallel import parallel_env
from roadtag.envs.batch import batch_env
