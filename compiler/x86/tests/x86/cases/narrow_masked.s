  140  vmovups zmm0, [rdi]
  146  vpcmpleb k1, zmm0, [0x100]
  151  vmovdqu8 zmm0{k1}{z}, [rdi+0x80]
  158  vmovdqu8 [rdi]{k1}, zmm0
  15e  vmovups zmm0, [rdi+0x80]
  165  vpcmpleuw k1, zmm0, [0xc0]
  170  vmovdqu16 zmm0{k1}{z}, [rdi+0x80]
  177  vpmovzxbw zmm1{k1}{z}, [rdi+0x80]
  17e  vmovdqu16 [rdi+0x80]{k1}, zmm1
  185  vpmovwb [rdi+0x80]{k1}, zmm0
  18c  vextracti32x8 ymm0, zmm0, 0x1
  193  vpmovsxwd zmm0, ymm0
  199  kshiftrq k1, k1, 0x10
  19f  vpcmpeqd k2, zmm0, dword bcst [0x80]
  1aa  kunpckwd k1, k2, k1
  1ae  vpandd zmm1, zmm0, dword bcst [0x0]
  1b8  vpandd zmm0, zmm0, dword bcst [0x0]
  1c2  vpackusdw zmm0, zmm1, zmm0
  1c8  vmovups zmm1, [0x40]
  1d2  vpermd zmm0, zmm1, zmm0
  1d8  kortestd k1, k1
  1dd  je 0x1e9
  1df  vmovups [rdi], zmm0
  1e5  vzeroupper
  1e8  ret
  1e9  vzeroupper
  1ec  ret
