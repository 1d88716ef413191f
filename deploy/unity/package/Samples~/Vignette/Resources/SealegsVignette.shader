// Black beyond an angle from each eye's own forward direction, so that both eyes agree.
Shader "Sealegs/Vignette"
{
    Properties
    {
        _ClearRadians ("Clear angle", Float) = 1.2
        _FeatherRadians ("Feather", Float) = 0.2
    }
    SubShader
    {
        Tags { "Queue" = "Overlay" "RenderType" = "Transparent" "IgnoreProjector" = "True" }
        Blend SrcAlpha OneMinusSrcAlpha, One OneMinusSrcAlpha
        Cull Off
        ZTest Always
        ZWrite Off

        Pass
        {
            CGPROGRAM
            #pragma vertex Place
            #pragma fragment Shade
            #pragma multi_compile_instancing
            #include "UnityCG.cginc"

            float _ClearRadians;
            float _FeatherRadians;

            struct Corner
            {
                float4 vertex : POSITION;
                UNITY_VERTEX_INPUT_INSTANCE_ID
            };

            struct Pixel
            {
                float4 position : SV_POSITION;
                float3 fromEye : TEXCOORD0;
                UNITY_VERTEX_OUTPUT_STEREO
            };

            Pixel Place(Corner corner)
            {
                Pixel result;
                UNITY_SETUP_INSTANCE_ID(corner);
                UNITY_INITIALIZE_OUTPUT(Pixel, result);
                UNITY_INITIALIZE_VERTEX_OUTPUT_STEREO(result);
                result.position = UnityObjectToClipPos(corner.vertex);
                result.fromEye = UnityObjectToViewPos(corner.vertex.xyz);
                return result;
            }

            fixed4 Shade(Pixel given) : SV_Target
            {
                float angle = atan2(length(given.fromEye.xy), -given.fromEye.z);
                return fixed4(0, 0, 0, smoothstep(_ClearRadians, _ClearRadians + _FeatherRadians, angle));
            }
            ENDCG
        }
    }
}
