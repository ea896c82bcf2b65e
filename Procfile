web: backendbot serve
