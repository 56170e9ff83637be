; AVX-512
   c0  vmovups zmm0, [rdi]
   c6  vpaddusb zmm1, zmm0, [0x80]
   d0  vmovups zmm2, [rdi+0x80]
   d7  vpavgb zmm1, zmm1, zmm2
   dd  vpcmpltub k1, zmm1, zmm0
   e4  vpshufb zmm0, zmm0, zmm2
   ea  vpblendmb zmm0{k1}, zmm1, zmm0
   f0  vpmovzxbw zmm1, ymm0
   f6  vextracti32x8 ymm0, zmm0, 0x1
   fd  vpmovsxbw zmm0, ymm0
  103  vpmovzxbw zmm2, [rdi+0x80]
  10a  vpmulhuw zmm1, zmm1, zmm2
  110  vpsubsw zmm2, zmm1, zmm0
  116  vpsrlw zmm2, zmm2, 0x8
  11d  vpcmpltw k2, zmm2, zmm0
  124  kshiftrq k1, k1, 0x20
  12a  korq k1, k2, k1
  12f  vpblendmw zmm0{k1}, zmm2, zmm1
  135  vpandd zmm1, zmm0, dword bcst [0x0]
  13f  vpackuswb zmm1, zmm2, zmm1
  145  vmovups zmm2, [0x40]
  14f  vpermd zmm1, zmm2, zmm1
  155  vmovups [rdi], zmm1
  15b  vpmovwb [rdi+0x80], zmm0
  162  kunpckdq k2, k1, k2
  167  kortestq k2, k2
  16c  je 0x176
  16e  kmovd eax, k1
  172  vzeroupper
  175  ret
  176  kmovq rax, k2
  17b  vzeroupper
  17e  ret

; AVX2
   80  vmovups ymm0, [rdi]
   84  vpaddusb ymm1, ymm0, [0x40]
   8c  vmovups ymm2, [rdi+0x80]
   94  vpavgb ymm1, ymm1, ymm2
   98  vpminub ymm3, ymm0, ymm1
   9c  vpcmpeqb ymm3, ymm3, ymm0
   a0  vpxor ymm3, ymm3, [0x20]
   a8  vpshufb ymm0, ymm0, ymm2
   ad  vpblendvb ymm0, ymm1, ymm0, ymm3
   b3  vpmovzxbw ymm1, xmm0
   b8  vextracti128 xmm0, ymm0, 0x1
   be  vpmovsxbw ymm0, xmm0
   c3  vpmovzxbw ymm2, [rdi+0x80]
   cc  vpmulhuw ymm1, ymm1, ymm2
   d0  vpsubsw ymm2, ymm1, ymm0
   d4  vpsrlw ymm2, ymm2, 0x8
   d9  vpcmpgtw ymm0, ymm0, ymm2
   dd  vextracti128 xmm3, ymm3, 0x1
   e3  vpmovsxbw ymm3, xmm3
   e8  vpor ymm3, ymm0, ymm3
   ec  vpblendvb ymm1, ymm2, ymm1, ymm3
   f2  vpand ymm4, ymm1, [0x0]
   fa  vpackuswb ymm2, ymm2, ymm4
   fe  vpermq ymm2, ymm2, 0xd8
  104  vmovups [rdi], ymm2
  108  vpand ymm1, ymm1, [0x0]
  110  vpackuswb ymm1, ymm1, ymm1
  114  vpermq ymm1, ymm1, 0xd8
  11a  vmovups [rdi+0x80], xmm1
  122  vpacksswb ymm0, ymm0, ymm3
  126  vpermq ymm0, ymm0, 0xd8
  12c  vptest ymm0, ymm0
  131  je 0x145
  133  vextracti128 xmm0, ymm3, 0x1
  139  vpacksswb xmm0, xmm3, xmm0
  13d  vpmovmskb eax, xmm0
  141  vzeroupper
  144  ret
  145  vpmovmskb eax, ymm0
  149  vzeroupper
  14c  ret
