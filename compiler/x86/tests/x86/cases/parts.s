   40  vmovups zmm0, [rdi]
   46  vinserti32x4 zmm0, zmm0, [rsi+0x10], 0x1
   4e  vextracti32x4 [rdi+0x30], zmm0, 0x3
   56  kmovq k1, [0x8]
   5f  vmovups zmm1{k1}{z}, [rsi]
   65  vextracti32x8 [rsi+0x20], zmm0, 0x1
   6d  vpblendmd zmm0{k1}, zmm0, zmm1
   73  kmovq k1, [0x0]
   7c  vmovups [rdi]{k1}, zmm0
   82  vzeroupper
   85  ret
